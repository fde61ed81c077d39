from . import networks as networks
from .core.errors import BrainlikeWarning as BrainlikeWarning
from .core.errors import InputError as InputError
from .core.memory import memory_budget as memory_budget
from .networks.extract import network_features as network_features
from .networks.extract import network_rdms as network_rdms
from .rdm.ceiling import noise_ceiling as noise_ceiling
from .rdm.comparison import compare as compare
from .rdm.compute import compute_rdms as compute_rdms
from .rdm.files.read import read_rdms as read_rdms
from .rdm.rdms import RDMs as RDMs
from .stats.evaluation import evaluate as evaluate

__version__: str
