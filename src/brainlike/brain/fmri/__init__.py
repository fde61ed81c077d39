"""fMRI: runs, their preprocessing and GLM, and regions."""
