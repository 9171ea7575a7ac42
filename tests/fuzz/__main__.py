"""`python -m tests.fuzz TARGET [libFuzzer's options]`. What fails is saved in build/fuzz."""

import sys

import atheris

with atheris.instrument_imports(include=["mcp_replay"]):
    from tests.fuzz.targets import ROOT, SEEDS

name, *options = sys.argv[1:]
target = {each.__name__: each for each in SEEDS}[name]
corpus = ROOT / "build/fuzz" / name
corpus.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(SEEDS[target]()):
    (corpus / f"seed-{number}").write_bytes(seed)
limits = ["-max_len=6000", "-timeout=10", "-close_fd_mask=2", f"-artifact_prefix={corpus}-"]
atheris.Setup([name, str(corpus), *limits, *options], target)
atheris.Fuzz()
