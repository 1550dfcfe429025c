"""Multi-view product search as a library: it needs neither Django nor Celery."""

import os

# These libraries read their opt-outs on import, so they are set before any of them loads.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
os.environ.setdefault("PYTHON_DOTENV_DISABLED", "1")  # pymilvus would load any .env file it finds.
