"""Import aiogram without building its several hundred models, which takes seconds and 100 MB.

Import this before aiogram. Each model is then built when it is first used.
"""

import importlib
from typing import Any
from unittest.mock import patch

from pydantic import BaseModel

_build = BaseModel.model_rebuild.__func__  # type: ignore[attr-defined]
_names: dict[str, Any] = {}


def _postpone(cls: type[BaseModel], /, **options: Any) -> bool | None:
    if "_types_namespace" not in options:
        return _build(cls, **options)  # type: ignore[no-any-return]
    if not _names:
        _names.update(options["_types_namespace"])
    return None


def _build_with_names(cls: type[BaseModel], /, **options: Any) -> bool | None:
    return _build(cls, **options | {"_types_namespace": _names})  # type: ignore[no-any-return]


with (
    patch.object(BaseModel, "model_rebuild", classmethod(_postpone)),
    patch.dict(BaseModel.model_config, defer_build=True),
):
    importlib.import_module("aiogram")

if _names:
    _base = importlib.import_module("aiogram.client.context_controller").BotContextController
    _base.model_rebuild = classmethod(_build_with_names)
    importlib.import_module("aiogram.methods.base").Response.model_rebuild = classmethod(
        _build_with_names
    )
