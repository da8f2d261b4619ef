# The project does not build or test this file.
#
#   docker build -f deploy/Dockerfile -t atoll .
#   docker run --stop-timeout 40 -e ATOLL_TOKEN -p 8000:8000 -v "$PWD/config:/etc/atoll:ro" atoll
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /atoll ./cmd/atoll && mkdir /empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /atoll /atoll
COPY --from=build --chown=65532:65532 /empty /tmp
USER 65532:65532
EXPOSE 8000
ENTRYPOINT ["/atoll"]
CMD ["serve", "/etc/atoll/spec.json", "--listen", ":8000"]
