#!/bin/sh
# Stands first on a wrapped command's PATH. Builds call xcrun thousands of times, so only simctl pays for Node.
if [ -n "$MOBILE_DEVICE_SIMULATOR" ]; then
  for _word do
    [ "$_word" = simctl ] || continue
    _words=$("$MOBILE_DEVICE_NODE" "${0%/*}/../simctl-guard.cjs" "$@" </dev/null) || exit
    eval "set -- $_words"
    break
  done
fi
exec "${MOBILE_DEVICE_XCRUN:-/usr/bin/xcrun}" "$@"
