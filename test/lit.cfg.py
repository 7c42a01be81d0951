"""Configuration of the lit suite. lit.site.cfg.py provides the paths."""

import os
import shutil
import subprocess

import lit.formats

config.name = "smem"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.build_dir, "test")

path = [os.path.join(config.build_dir, "bin"), config.llvm_tools_dir]
if config.cuda_root:
    path.append(os.path.join(config.cuda_root, "bin"))
config.environment["PATH"] = os.pathsep.join([*path, os.environ["PATH"]])
for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "HOME", "SMEM_RESULTS_DIR"):
    if name in os.environ:
        config.environment[name] = os.environ[name]

config.substitutions += [
    ("%{plan}", "--smem-allocate --smem-insert-barriers --smem-verify"),
    ("%{root}", f'"{config.source_dir}"'),
    ("%{plugin}", f'"{config.build_dir}/lib/SmemPlugin.so"'),
    ("%{python}", f'"{config.python}"'),
    (
        "%{pytest}",
        f'"{config.source_dir}/utils/run-python.sh" pytest -p no:cacheprovider',
    ),
]
config.environment["PYTHON"] = config.python
config.environment["SMEM_BUILD_DIR"] = config.build_dir

probe = [config.python, "-c", "import jsonschema, numpy, pytest"]
if subprocess.run(probe, capture_output=True, check=False).returncode == 0:
    config.available_features.add("pytest")
if config.has_package:
    config.available_features.add("package")
if shutil.which("ptxas", path=config.environment["PATH"]):
    config.available_features.add("ptxas")
# Programs that are not sanitized can neither load nor link what is.
if not config.sanitize:
    config.available_features |= {"plugin", "installable"}
if models := lit_config.params.get("models"):
    config.available_features.add("models")
    config.environment["SMEM_MODELS"] = os.path.abspath(models)
    config.environment["PATH"] += f"{os.pathsep}{config.source_dir}/build/tflite/bin"
if corpus := lit_config.params.get("corpus"):
    config.available_features.add("corpus")
    config.environment["SMEM_CORPUS"] = os.path.abspath(corpus)
