"""`gateway completion`. Typer's own option guesses the shell, which fails in scripts."""

from enum import StrEnum

from typer.completion import get_completion_script  # type: ignore[attr-defined]

from gateway.cli.parsing import Commands

app = Commands()


class Shell(StrEnum):
    BASH = "bash"
    ZSH = "zsh"
    FISH = "fish"


@app.command()
def completion(shell: Shell) -> None:
    """Print a shell's completion script, as in: eval "$(gateway completion bash)"."""
    print(get_completion_script(prog_name="gateway", complete_var="_GATEWAY_COMPLETE", shell=shell))
