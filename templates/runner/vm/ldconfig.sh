#!/bin/sh
# Stands in for `ldconfig -p` in a root that has no cache. Python's ctypes finds libraries by it.
IFS=:
for folder in $LD_LIBRARY_PATH /usr/lib/*-linux-* /lib/*-linux-* /usr/lib64 /lib64 /usr/lib; do
    for path in "$folder"/lib*.so.*; do
        [ ! -e "$path" ] || printf '\t%s (libc6) => %s\n' "${path##*/}" "$path"
    done
done
