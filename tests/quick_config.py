"""Hydra takes a second to read the config's files, and most tests only override a few of their keys."""

import copy
from dataclasses import replace

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra.core.override_parser.overrides_parser import OverridesParser

from samemodel.bundle import locate
from samemodel.config.compose import _by_hydra, _compose, to_yaml
from samemodel.config.earlier import earlier_config

_READ, _COMPOSED, _SAVED = {}, {}, {}


def read_once(request):
    """What `_by_hydra` gives. The files are read again only for another scale, earlier run or folder."""
    if (key := repr([request.scale, _contents(request)])) not in _READ:
        _READ[key] = _by_hydra(replace(request, plain=[]))
    config = copy.deepcopy(_READ[key])
    overrides = OverridesParser.create().parse_overrides(request.plain)
    ConfigLoaderImpl._apply_overrides_to_config(overrides, config)
    return config


def compose_once(request):
    if request.from_run:
        return _compose(request)
    if (key := repr([request, _contents(request)])) not in _COMPOSED:
        _COMPOSED[key] = _compose(request)
    return copy.deepcopy(_COMPOSED[key])


def to_yaml_once(config):
    if (key := repr(config)) not in _SAVED:
        _SAVED[key] = to_yaml(config)
    return _SAVED[key]


def _contents(request):
    earlier = request.from_run and earlier_config(request.from_run, request.experiments)
    return earlier, [
        folder.is_dir() and sorted((x.relative_to(folder), x.read_bytes()) for x in folder.rglob("*.yaml"))
        for folder in map(locate, request.folders)
    ]
