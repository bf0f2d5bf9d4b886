"""TensorBoard's flags, as the server's settings."""

import argparse
from typing import Any

from tb_modelview.plugin.roots import roots_of
from tb_modelview.server.application import Settings
from tb_modelview.server.jobs import ExecutionPolicy, is_loopback


def settings_of(flags: argparse.Namespace, logdir: str | None) -> Settings:
    def flag(name: str, default: Any = None) -> Any:
        return getattr(flags, name, default)

    is_local = not flag("bind_all") and is_loopback(flag("host") or "localhost")
    return Settings(
        roots=roots_of(flag("modelview_logdir") or logdir or "", flag("logdir_spec") or ""),
        cache_bytes=flag("modelview_cache_mb", 1024) * 2**20,
        follow_links=flag("modelview_follow_links", False),
        policy=ExecutionPolicy(
            is_bound_to_loopback=is_local,
            is_allowed_by_flag=flag("modelview_allow_execution", False),
        ),
    )
