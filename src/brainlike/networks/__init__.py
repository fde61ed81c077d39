"""Networks: loading them and reading their layers."""
