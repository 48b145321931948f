FROM scratch AS tools
COPY busybox /bin/busybox
RUN ["/bin/busybox", "--install", "-s", "/bin"]

FROM tools AS compiled
ARG TOKEN
ARG LD_PRELOAD
RUN mkdir /out && cat /proc/sys/kernel/random/uuid > /out/made && echo "${#TOKEN} $LD_PRELOAD" > /out/arguments
RUN --mount=type=secret,id=TOKEN cat /run/secrets/TOKEN | wc -c > /out/mounted
RUN --mount=type=secret,id=app_conf,required=false cat /run/secrets/app_conf > /out/file || true

FROM scratch
COPY busybox /busybox
COPY --from=compiled /out /www
COPY index.html /www/
WORKDIR /www
EXPOSE 8000
CMD ["/busybox", "httpd", "-f", "-p", "8000"]
