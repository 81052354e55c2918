#!/usr/bin/env bash
# Real MinIO, PostgreSQL and Trino on loopback, with their data in one folder.
set -euo pipefail
source scripts/environments.sh

usage() {
  cat >&2 <<'TEXT'
usage: ./dev stack up [SERVICE...]     start what is not running, and wait until it answers
       ./dev stack down [SERVICE...]   stop; the data stays
       ./dev stack env                 print the variables that reach it, for eval

The services are minio, postgres, trino (the coordinator) and worker; all by default.

CUPEL_STACK           the folder for data and logs (build/stack)
CUPEL_STACK_PROJECT   the project whose tables Trino's iceberg catalog shows (rides)
CUPEL_STACK_PORTS     the four services' ports ("9000 5433 8080 8081")
CUPEL_STACK_WAL       PostgreSQL's wal_level (logical)
CUPEL_STACK_JVM       more flags for Trino's JVMs
TEXT
  exit 2
}

state=$(realpath -m "${CUPEL_STACK:-build/stack}")
prefix=$CUPEL_ENVS/stack
user=cupel
password=cupel-secret # Guards nothing: every service listens on loopback alone.
ports=${CUPEL_STACK_PORTS:-$(cat "$state/ports" 2>/dev/null || echo 9000 5433 8080 8081)}
declare -A port
read -r 'port[minio]' 'port[postgres]' 'port[trino]' 'port[worker]' <<<"$ports"

# A process is known by its id and its start time, since ids are used again.
start_time() { sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | awk '$1 != "Z" { print $20 }'; }

running() {
  local pid started
  [[ -f $state/$1.pid ]] && read -r pid started <"$state/$1.pid" &&
    [[ -n $started && $(start_time "$pid") == "$started" ]]
}

listening() { (: <>"/dev/tcp/127.0.0.1/${port[$1]}") 2>/dev/null; }

launch() {
  local service=$1
  shift
  setsid "$@" >"$state/$service.log" 2>&1 </dev/null &
  echo "$! $(start_time $!)" >"$state/$service.pid"
}

await() {
  local service=$1 deadline=$((SECONDS + 600))
  shift
  until "$@"; do
    if ! running "$service" || ((SECONDS > deadline)); then
      tail -n 20 "$state/$service.log" >&2
      echo "error: $service did not start; its log is $state/$service.log" >&2
      exit 1
    fi
    sleep 0.2
  done
}

start_minio() {
  mkdir -p "$state/minio/cupel"
  MINIO_ROOT_USER=$user MINIO_ROOT_PASSWORD=$password MINIO_BROWSER=off MINIO_UPDATE=off \
    MINIO_CALLHOME_ENABLE=off launch minio "$prefix/bin/minio" server "$state/minio" \
    --address "127.0.0.1:${port[minio]}" --certs-dir "$state/certs"
}

await_minio() { await minio grep -q '^API:' "$state/minio.log"; }

start_postgres() {
  local as=() data=$state/postgres
  mkdir -p "$data"
  # PostgreSQL refuses to run as root, and another user may be unable to enter root's folders.
  if ((EUID == 0)); then
    chown nobody "$data"
    as=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
    if ! "${as[@]}" test -w "$data" -a -x "$prefix/bin/postgres"; then
      as+=(--inh-caps=+dac_override --ambient-caps=+dac_override --securebits=+no_setuid_fixup)
    fi
  fi
  if [[ ! -f $data/PG_VERSION ]]; then
    echo "$password" >"$state/password"
    chmod a+r "$state/password"
    "${as[@]}" "$prefix/bin/initdb" --pgdata "$data" --username $user --pwfile "$state/password" \
      --auth scram-sha-256 --encoding UTF8 --no-locale --no-sync >"$state/postgres.log"
  fi
  launch postgres "${as[@]}" "$prefix/bin/postgres" -D "$data" -h 127.0.0.1 \
    -p "${port[postgres]}" -k '' -c wal_level="${CUPEL_STACK_WAL:-logical}"
}

sql() { PGPASSWORD=$password "$prefix/bin/psql" -XqAt -h 127.0.0.1 -p "${port[postgres]}" -U $user "$@"; }

await_postgres() {
  await postgres "$prefix/bin/pg_isready" -q -h 127.0.0.1 -p "${port[postgres]}" -U $user -d postgres
  [[ -n $(sql postgres -c "SELECT 1 FROM pg_database WHERE datname = 'cupel'") ]] && return
  sql postgres -c 'CREATE DATABASE cupel'
  # Trino does not make the tables of its JDBC catalog, and may be asked before Cupel has.
  sql cupel <<'SQL'
CREATE TABLE iceberg_tables (
  catalog_name TEXT, table_namespace TEXT, table_name TEXT,
  metadata_location TEXT, previous_metadata_location TEXT,
  PRIMARY KEY (catalog_name, table_namespace, table_name));
CREATE TABLE iceberg_namespace_properties (
  catalog_name TEXT, namespace TEXT, property_key TEXT, property_value TEXT,
  PRIMARY KEY (catalog_name, namespace, property_key));
SQL
}

s3_properties() {
  cat <<TEXT
fs.native-s3.enabled=true
s3.endpoint=http://127.0.0.1:${port[minio]}
s3.region=us-east-1
s3.path-style-access=true
TEXT
}

write_catalogs() {
  mkdir -p "$1"
  cat >"$1/iceberg.properties" <<TEXT
connector.name=iceberg
iceberg.catalog.type=jdbc
iceberg.jdbc-catalog.catalog-name=${CUPEL_STACK_PROJECT:-rides}
iceberg.jdbc-catalog.driver-class=org.postgresql.Driver
iceberg.jdbc-catalog.connection-url=jdbc:postgresql://127.0.0.1:${port[postgres]}/cupel
iceberg.jdbc-catalog.connection-user=$user
iceberg.jdbc-catalog.connection-password=$password
iceberg.jdbc-catalog.default-warehouse-dir=s3://cupel/trino
iceberg.register-table-procedure.enabled=true
iceberg.max-partitions-per-writer=10000
$(s3_properties)
TEXT
  cat >"$1/delta.properties" <<TEXT
connector.name=delta_lake
hive.metastore=file
hive.metastore.catalog.dir=s3://cupel/delta-metastore
delta.register-table-procedure.enabled=true
delta.enable-non-concurrent-writes=true
$(s3_properties)
TEXT
}

start_node() {
  local service=$1 home=$state/$1 server=$prefix/opt/trino-server plugin flags
  mkdir -p "$home/etc" "$home/plugin"
  # Each plugin adds seconds to the start.
  for plugin in iceberg delta-lake; do ln -sfn "$server/plugin/$plugin" "$home/plugin/$plugin"; done
  cat >"$home/etc/config.properties" <<TEXT
node.environment=cupel
node.id=$service
node.bind-ip=127.0.0.1
node.internal-address=127.0.0.1
http-server.http.port=${port[$service]}
http-server.log.enabled=false
http-server.process-forwarded=true
discovery.uri=http://127.0.0.1:${port[trino]}
plugin.dir=$home/plugin
catalog.management=dynamic
query.remote-task.max-error-duration=30s
TEXT
  if [[ $service == trino ]]; then
    write_catalogs "$home/etc/catalog"
  else
    echo coordinator=false >>"$home/etc/config.properties"
  fi
  read -ra flags <<<"${CUPEL_STACK_JVM:-}"
  AWS_ACCESS_KEY_ID=$user AWS_SECRET_ACCESS_KEY=$password launch "$service" \
    env -C "$home" -u AWS_SESSION_TOKEN -u AWS_PROFILE "$prefix/bin/java" \
    -Xmx4G -XX:+UseG1GC -XX:+ExitOnOutOfMemoryError -XX:ReservedCodeCacheSize=256M \
    -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote -XX:GCLockerRetryAllocationCount=32 \
    -Djdk.attach.allowAttachSelf=true -Dfile.encoding=UTF-8 -Duser.timezone=UTC "${flags[@]}" \
    -Dconfig=etc/config.properties -cp "$server/lib/*" io.trino.server.TrinoServer
}

start_trino() { start_node trino; }
start_worker() { start_node worker; }
await_trino() { await trino grep -q 'SERVER STARTED' "$state/trino.log"; }
await_worker() { await worker grep -q 'SERVER STARTED' "$state/worker.log"; }

print_env() {
  cat <<TEXT
export AWS_ENDPOINT_URL=http://127.0.0.1:${port[minio]}
export AWS_ACCESS_KEY_ID=$user
export AWS_SECRET_ACCESS_KEY=$password
export AWS_REGION=us-east-1
export PGPASSWORD=$password
# In cupel.yml:
#   warehouse: s3://cupel/${CUPEL_STACK_PROJECT:-rides}
#   catalog: postgresql://$user@127.0.0.1:${port[postgres]}/cupel
#   engine: {trino: "http://127.0.0.1:${port[trino]}"}
TEXT
}

up() {
  local service
  [[ -x $prefix/bin/minio ]] || need stack
  mkdir -p "$state"
  echo "$ports" >"$state/ports"
  ulimit -n "$(ulimit -Hn)"
  for service in "$@"; do
    running "$service" && continue
    if listening "$service"; then
      echo "error: port ${port[$service]} for $service is taken; choose others in CUPEL_STACK_PORTS" >&2
      exit 1
    fi
    echo "Starting $service on 127.0.0.1:${port[$service]}" >&2
    "start_$service"
    # Trino's catalogs open these two as it starts.
    if [[ $service == minio || $service == postgres ]]; then "await_$service"; fi
  done
  for service in "$@"; do "await_$service"; done
  print_env
}

down() {
  local service pid
  for service in "$@"; do
    if running "$service"; then
      read -r pid _ <"$state/$service.pid"
      # Trino keeps nothing, and would wait for its queries.
      if [[ $service == trino || $service == worker ]]; then kill -KILL "$pid"; fi
      if [[ $service == minio ]]; then kill -TERM "$pid"; fi
      if [[ $service == postgres ]]; then kill -INT "$pid"; fi
      while running "$service"; do sleep 0.1; done
      # Its last threads may hold the port a little longer.
      for _ in {1..100}; do if listening "$service"; then sleep 0.1; fi; done
    fi
    rm -f "$state/$service.pid"
  done
}

action=${1:-}
shift || true
(($# > 0)) || set -- minio postgres trino worker
for service in "$@"; do [[ -n ${port[$service]:-} ]] || usage; done
case $action in
  up | down) "$action" "$@" ;;
  env) print_env ;;
  *) usage ;;
esac
