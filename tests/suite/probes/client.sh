#!/bin/sh
# Stands in for the client whose name it is linked under. It notes the call, then runs the test's script.
name=${0##*/}
echo "$* in $PWD with $CODEX_HOME$CLAUDE_CONFIG_DIR" >> "$HOME/$name.calls"
PATH=/usr/bin:/bin
. "$HOME/$name.sh"
