# The lease service. From the root of a checkout of Drover:
#
#   docker build -f examples/lease-service/Dockerfile -t drover .
#
# It listens beyond loopback, so its store needs a roster first. See docs/lease-service.md.
FROM node:22-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json tsconfig.json ./
RUN npm ci --ignore-scripts
COPY scripts scripts
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
# Git and its transports are for --evidence.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates git openssh-client \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o node -g node /data
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist

USER node
WORKDIR /data
VOLUME /data
ENV DROVER_STORE=sqlite:/data/leases.db DROVER_STATE_DIR=/data/state
EXPOSE 7423
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:7423/healthz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
# With no shell between, SIGTERM reaches the service and it drains.
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["serve", "--host", "0.0.0.0"]
