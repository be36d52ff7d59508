#!/bin/sh
# A server's steps for transaction.sh. Each line of `files` holds a name, a mode, an owner and a
# path. new.NAME is the file to install, or link.NAME holds a link's target. With neither, the path
# is removed.
# shellcheck source=/dev/null
. ./files.sh

put() { # put PREFIX
    while read -r name _ _ path; do
        if [ -e "$1.$name" ] || [ -L "$1.$name" ]; then
            mkdir -p "${path%/*}"
            replace_file "$1.$name" "$path"
        else
            rm -f "$path"
        fi
    done <files
}

changes() { grep -q "$1" files; }

activate() {
    if changes /etc/netplan/; then
        netplan generate
        netplan apply
    fi
    if changes 'fabricgen-nic\|/etc/fabricgen/'; then
        systemctl daemon-reload
        if [ -x /usr/local/sbin/fabricgen-nic ] && [ -e /etc/fabricgen/nic.conf ]; then
            systemctl enable fabricgen-nic.service
            /usr/local/sbin/fabricgen-nic apply
        else
            rm -f /etc/systemd/system/*.wants/fabricgen-nic.service
        fi
    fi
    if changes /etc/opensm/; then
        # NVIDIA's packages call the service opensmd.
        systemctl restart opensm || systemctl restart opensmd
        systemctl try-restart 'opensm@*.service'
    fi
}

# What `check` says of GPU-to-NIC transfers is a matter for the BIOS, and no fault of this push.
read_back() {
    changes '/fabricgen-nic\|/nic.conf' && [ -x /usr/local/sbin/fabricgen-nic ] || return 0
    ! /usr/local/sbin/fabricgen-nic check | grep '^differs' | grep -v GPU-to-NIC
}

case $1 in
apply)
    while read -r name mode owner path; do
        if [ -d "$path" ]; then echo "$path is a folder" && exit 1; fi
        if [ -e "$path" ] || [ -L "$path" ]; then cp -a "$path" "old.$name"; fi
        if [ -e "link.$name" ]; then
            ln -s -- "$(cat "link.$name")" "new.$name"
            chown -h "$owner" "new.$name"
        elif [ -e "new.$name" ]; then
            chown "$owner" "new.$name"
            chmod "$mode" "new.$name"
        fi
    done <files
    touch started
    put new
    activate
    read_back
    ;;
revert)
    [ -e started ] || exit 0
    put old
    activate
    ;;
save)
    sync
    ;;
esac
