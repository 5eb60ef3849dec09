"""The deployment file, read into a `Deployment` (`load`) and posed as one problem per agent."""

from mdrgen.project.deployment.load import (
    input_files,
    load_deployment,
    load_model,
    network_deployment,
)

__all__ = ["input_files", "load_deployment", "load_model", "network_deployment"]
