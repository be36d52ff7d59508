# shellcheck shell=sh
# What the steps share: ways to change a file that leave it whole, even on a full disk.

replace_file() { # replace_file SOURCE PATH: with the source's mode and owner, and a link as a link
    rm -f "$2.fabricgen"
    if ! { cp -P --preserve=mode,ownership "$1" "$2.fabricgen" && mv -fT "$2.fabricgen" "$2"; }; then
        rm -f "$2.fabricgen"
        return 1
    fi
}

rewrite_file() { # rewrite_file SOURCE PATH: other content under the same mode, owner and link
    ! cmp -s "$1" "$2" || return 0
    target=$(readlink -f "$2")
    [ ! -e "$target" ] || cp -p "$target" "$target.fabricgen" || true
    if ! { cat "$1" >"$target.fabricgen" && mv -fT "$target.fabricgen" "$target"; }; then
        rm -f "$target.fabricgen"
        return 1
    fi
}

# The vendors' save commands write in place. A copy stands by, and renaming it needs no space.
save_into() { # save_into PATH COMMAND...
    target=$(readlink -f "$1")
    shift
    if [ -e "$target" ] && ! cp -p "$target" "$target.fabricgen"; then
        rm -f "$target.fabricgen"
        return 1
    fi
    if ! "$@"; then
        [ ! -e "$target.fabricgen" ] || mv -fT "$target.fabricgen" "$target"
        return 1
    fi
    rm -f "$target.fabricgen"
    sync
}
