#!/bin/busybox sh
# A CGI program, for the machine and for a pod alike.
busybox head -c "${CONTENT_LENGTH:-0}" >/dev/null
printf 'Content-Type: text/plain\r\n\r\n'
case $QUERY_STRING in
slow) busybox sleep 0.3 && busybox hostname ;;
settings) echo "$GREETING $PASSWORD $DB_HOST $(busybox cat /etc/secrets/key.pem)" ;;
rights) echo "$(busybox id -u) $(busybox grep CapBnd /proc/self/status | busybox cut -f2) $(busybox ls /var/run/secrets 2>/dev/null)" ;;
*) busybox hostname ;;
esac
