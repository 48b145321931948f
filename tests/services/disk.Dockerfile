FROM scratch
COPY busybox /bin/busybox
RUN ["/bin/busybox", "--install", "-s", "/bin"]
ENV FROM_IMAGE=yes
USER 1000
WORKDIR /bin
EXPOSE 8000
CMD ["httpd", "-f", "-p", "8000", "-h", "/var/data"]
