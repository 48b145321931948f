# Has no route to anywhere. The local routes stand for other machines: the test answers there, yet no interface has them.
export PATH="$PATH:/usr/sbin"
ip link set lo up
ip address add 198.51.100.7/32 dev lo
for elsewhere in 203.0.113.0/24 10.9.9.9 169.254.7.7; do
    ip route add local "$elsewhere" dev lo
done
replace() {
    file=$(mktemp)
    printf '%s\n' "$2" >"$file"
    mount --bind "$file" "$1"
    rm "$file"
}
replace /etc/resolv.conf 'nameserver 127.0.0.1'
replace /etc/hosts '127.0.0.1 localhost
10.9.9.9 private.test
198.51.100.7 own.test
203.0.113.9 public.test'
exec "$0" --exact "$1"
