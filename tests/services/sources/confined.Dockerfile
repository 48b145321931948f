FROM scratch
COPY busybox /bin/busybox
RUN ["/bin/busybox", "--install", "-s", "/bin"]
ARG DATA
ARG PEER
RUN for refused in "ls $DATA" 'ls /usr /app /cache' 'ls /proc/1/root/' 'chroot / true' 'unshare -U true' 'mount -t tmpfs x /bin' "wget -O- $PEER"; do \
      if $refused; then echo "got away with $refused" | tr a-z A-Z; fi; \
    done
RUN grep setpoint- /proc/self/cgroup | tr a-z A-Z
RUN echo waiting | tr a-z A-Z; sleep 1000
