#!/bin/sh
# NVUE's steps for transaction.sh. The change comes as two patches, unset.yaml and set.yaml, because
# `nv config show` masks passwords: a replace built from it would lock every user out.
# shellcheck source=/dev/null
. ./files.sh
startup=/etc/nvue.d/startup.yaml

case $1 in
apply)
    if [ -n "$(nv config diff 2>/dev/null)" ]; then
        echo "somebody has a pending revision, which this commit would apply too"
        exit 1
    fi
    save_into $startup nv config save
    cp $startup old.yaml
    touch patched
    [ ! -e unset.yaml ] || nv config patch "$PWD/unset.yaml"
    [ ! -e set.yaml ] || nv config patch "$PWD/set.yaml"
    touch started
    nv config apply --assume-yes -m "$(cat message)"
    ;;
revert)
    [ -e patched ] || exit 0
    nv config detach || true
    [ -e started ] || exit 0
    nv config replace "$PWD/old.yaml"
    nv config apply --assume-yes -m "fabricgen: revert"
    ;;
save)
    save_into $startup nv config save
    ;;
esac
