# From the root of a clone: docker build -f deploy/Dockerfile -t tminus .

FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build && mkdir /empty

FROM scratch
COPY --from=build /src/bin/tminus /usr/local/bin/tminus
# Without these, no webhook could be posted to an https URL.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
# A new volume takes its owner from the folder that it is mounted on.
COPY --from=build --chown=65532:65532 /empty /var/lib/tminus
COPY --from=build --chown=65532:65532 /empty /etc/tminus
USER 65532:65532
ENV PATH=/usr/local/bin
ENV TMINUS_DATA=/var/lib/tminus
ENV TMINUS_LISTEN=0.0.0.0:9876
VOLUME /var/lib/tminus
# Clients, on two ports, and HTTP. Other nodes also need 9877, and 9878 over TCP and UDP.
EXPOSE 9874 9876 9879
ENTRYPOINT ["/usr/local/bin/tminus"]
CMD ["serve"]
