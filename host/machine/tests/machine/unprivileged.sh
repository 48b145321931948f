set -x
grep -q 'CapEff:.0000000000000000' /proc/self/status
grep -q 'CapBnd:.0000000000000000' /proc/self/status
grep -q 'NoNewPrivs:.1' /proc/self/status
grep -q 'Seccomp:.2' /proc/self/status
test ! -e /etc/shadow
test -z "$CARGO_MANIFEST_DIR"
test "$(ls /proc | grep -c '^[0-9]')" -lt 8
test "$(ls /proc/self/fd | wc -l)" = 4
for refused in 'unshare -U true' 'touch /usr/x' 'touch /etc/x' 'touch /.setpoint/init' 'readlink /proc/1/fd/0'; do
    if $refused; then exit 1; fi
done
