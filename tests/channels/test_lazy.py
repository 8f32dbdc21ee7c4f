import subprocess
import sys

SCRIPT = """
import sys
from channels.lazy import defer
defer("openai.types*")
import openai
print(sum(name.startswith("openai.types.") for name in sys.modules))
from openai.types import Model
print(Model(id="m", created=1, object="model", owned_by="me").id)
"""


def test_a_deferred_model_is_loaded_only_when_it_is_used():
    output = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    loaded, used = output.stdout.split()
    assert int(loaded) < 100
    assert used == "m"
