FROM node:24-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY tsconfig.json tsconfig.build.json ./
COPY src ./src
RUN npm run prepare && npm prune --omit=dev --ignore-scripts

FROM node:24-bookworm-slim
# The system's GSSAPI library, for Kerberos.
RUN apt-get update && apt-get install -y --no-install-recommends libgssapi-krb5-2 && rm -rf /var/lib/apt/lists/*
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules ./node_modules
COPY --from=build /app/dist ./dist
COPY java ./java
COPY docs/runbook.md ./docs/
# The limits on memory that a process cannot set once it runs. Node 24 lets its young objects take 64 MiB and more,
# and glibc keeps what was freed, in a pool for each thread.
ENV NODE_OPTIONS=--max-semi-space-size=16
ENV MALLOC_ARENA_MAX=2
ENV MALLOC_MMAP_THRESHOLD_=131072
# By number, so that Kubernetes can tell that it is not root.
USER 1000:1000
# A server optimises for size, which would leave 1 MiB for young objects. Collecting those would then take a third of its CPU time.
ENTRYPOINT ["node", "--min-semi-space-size=8", "/app/dist/cli/main.js"]
CMD ["operator", "--listen=:8080"]
