"""`gateway init`."""

from collections.abc import Callable
from enum import StrEnum
from inspect import Parameter, Signature, signature
from typing import TYPE_CHECKING, Annotated

import typer

from automation.refusal import Refusal
from channels.platforms import PLATFORMS
from gateway.cli.common import option
from gateway.cli.output import print_json, print_text, printable
from gateway.cli.parsing import Commands
from gateway.home import Home

if TYPE_CHECKING:
    from gateway.setup.answers import Answers

app = Commands()


class Provider(StrEnum):
    OPENAI = "openai"
    ANTHROPIC = "anthropic"
    OLLAMA = "ollama"


def _with_platform_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces `**credentials` with an option for each, such as --telegram-token."""
    *fixed, _ = signature(command).parameters.values()
    added = [
        Parameter(
            f"{name}_{key}",
            Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[str | None, option(each.help, key.rpartition("_")[2].upper())],
        )
        for name, platform in PLATFORMS.items()
        for key, each in platform.asked.items()
    ]
    vars(command)["__signature__"] = Signature([*fixed, *added])
    return command


@app.command()
@_with_platform_options
def init(
    provider: Annotated[
        Provider | None, typer.Option(help="Default: openai.", case_sensitive=False)
    ] = None,
    model: Annotated[str | None, option("The provider's name for it.", "NAME")] = None,
    base_url: Annotated[str | None, option("A compatible model server.", "URL")] = None,
    api_key: Annotated[str | None, option("Or '${VARIABLE}', as for tokens.", "KEY")] = None,
    header: Annotated[list[str] | None, option("For the model's server.", "NAME:VALUE")] = None,
    voice_key: Annotated[str | None, option("An OpenAI key for voice notes.", "KEY")] = None,
    api_url: Annotated[str | None, option("The platform's API, if self-hosted.", "URL")] = None,
    owner: Annotated[list[str] | None, option("You; may be repeated.", "CHANNEL:USER")] = None,
    timezone: Annotated[str | None, option("Such as Europe/Rome.", "ZONE")] = None,
    follow_ups: Annotated[bool | None, typer.Option(help="Check in on things mentioned.")] = None,
    check: Annotated[bool, typer.Option(help="Try the model and the tokens.")] = True,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Change an existing config.")] = False,
    slack_manifest: Annotated[
        bool, typer.Option("--slack-manifest", help="Only print the Slack app's manifest.")
    ] = False,
    **credentials: str | None,
) -> None:
    """Write a config. Asks questions, unless options give the answers."""
    if slack_manifest:
        from channels.slack import manifest

        return print_json(manifest())

    from automation.times import parse_zone
    from gateway.cli import wizard
    from gateway.setup import answers

    given = answers.Answers(owners=owner or [], follow_ups=follow_ups, voice_key=voice_key)
    given.timezone = None if timezone is None else parse_zone(timezone)
    if provider or model or base_url or api_key or header:
        given.model = answers.endpoint(provider or "openai", base_url, api_key) | {"name": model}
    if header:
        if not all(":" in each for each in header):
            raise typer.BadParameter("write --header as NAME:VALUE")
        pairs = (each.split(":", 1) for each in header)
        given.model["headers"] = {name.strip(): value.strip() for name, value in pairs}
    for name, platform in PLATFORMS.items():
        tokens = {key: credentials.get(f"{name}_{key}") for key in platform.asked}
        if any(token is not None for token in tokens.values()):
            if api_url and "api_url" in tokens:
                tokens["api_url"] = api_url
            if not all(tokens.values()):
                raise typer.BadParameter(f"{name} needs its {' and '.join(tokens)}")
            given.channels[name] = tokens | ({"api_url": api_url} if api_url else {})
    if api_url and len(given.channels) > 1:
        raise typer.BadParameter("--api-url goes with one platform")

    home, scripted = Home.find(), yes or given != answers.Answers()
    if home.config.exists() and not force:
        exists = f"{home.config} exists. Its other settings stay, and a copy is kept"
        if scripted:
            raise Refusal(f"{exists}, if you add --force.")
        typer.confirm(f"{exists}. Go on?", abort=True)
    earlier = answers.usable_config(home).unwrap()
    if scripted:
        given.model = given.model and answers.with_server_keys(given.model, earlier)
        _complete(given, check)
    else:
        given = wizard.interview(earlier, api_url, check)
    kept = answers.save(home, given)
    print(f"\nWrote {home.config}." + (f" The earlier one is {kept.name}." if kept else ""))
    has_voice = given.voice_key or "transcription" in earlier
    if scripted and given.model and not has_voice and not answers.hears_voice(given.model):
        print("Voice notes are off. --voice-key turns them on, with an OpenAI key.")
    print("Start with `gateway run`. `gateway service` keeps it running.")
    if given.channels and "owners" not in answers.usable_config(home):
        print("Until the bot has an owner, it prints a code at start: send that to the bot.")


def _complete(given: "Answers", check: bool) -> None:
    from gateway.setup import answers

    if (model := given.model) and not model["name"]:
        names = answers.offered(model) if check and "base_url" in model else []
        model["name"] = answers.usual_name(model, names)
        if not model["name"]:
            offers = f" It offers: {', '.join(names)}." if names else ""
            raise Refusal(printable(f"Name the model with --model.{offers}"))
    if check:
        if model:
            print_text(answers.check_model(model))
        for name, table in given.channels.items():
            print_text(answers.check_channel(name, table))
