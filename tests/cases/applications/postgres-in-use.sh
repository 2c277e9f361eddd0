# The user's database has a password, a setting, rows, and a connection that is open. The tests make another database, as
# Django does. Nothing of the user's may change, and no clone may stay, even after a command that was killed.
bin=$(pg_config --bindir) && export PGHOST=127.0.0.1 PGPORT=$((20000 + $$ % 9000)) PGUSER=owner PGPASSWORD=sesame PGDATABASE=shop
data=$(mktemp -d) && chmod 777 "$data" && echo sesame >"$data/password"
server() { (cd "$data" && if [ "$(id -u)" = 0 ]; then runuser -u nobody -- "$bin/$@"; else "$bin/$@"; fi); }
server initdb -N -U owner -A scram-sha-256 --pwfile password -D data >/dev/null
trap 'server pg_ctl -s -D data -m immediate stop; rm -rf "$data"' EXIT
server pg_ctl -s -w -D data -l log -o "-k $data -p $PGPORT -F" start
export PATH=$PATH:$bin && sql() { psql -Atqc "$1" "${2:-shop}"; }
sql 'create database shop' postgres && sql 'create database scratch' postgres
sql "create schema store; create table store.orders (total int); insert into store.orders values (7); alter database shop set search_path = store, public"
pip -q install --target ../lib "psycopg[binary]" && export PYTHONPATH=$PWD/../lib
cat >app.py <<'P'
def drop_above(db, most):
    db.execute("delete from orders where total > %s" if most > 0 else "delete from orders where %s < 99", [most])
    return db.execute("select count(*) from orders").fetchone()[0]
P
cat >test_app.py <<'P'
import psycopg, app

def test_drop():
    with psycopg.connect(autocommit=True) as db:
        assert app.drop_above(db, 10) == 1
        db.execute("drop database scratch")
        db.execute('create database "scratch" is_template true')
        assert db.execute("select 1 from pg_database where datname = %s", ["scratch"]).fetchone()
        db.execute("set lock_timeout = 0; alter database shop set timezone = 'Asia/Tokyo'")
        db.execute("select pg_terminate_backend(pid) from pg_stat_activity where datname = %s and pid <> pg_backend_pid()", ["shop"])
    psycopg.connect(dbname="scratch").close()
P
state() { pg_dump shop | grep -v restrict; sql 'select oid, datname from pg_database order by 1'; sql 'select * from pg_db_role_setting'; }
before=$(state)
sql 'select pg_sleep(300)' >/dev/null 2>&1 & user=$!
"$SM" map --no-cache --rubric 3 -vv >../killed 2>&1 & map=$!
until grep -q 'killed by' ../killed; do kill -0 $map; sleep 0.02; done
kill -9 $map && wait $map || true
"$SM" map --rubric 3 --jobs 2 --fail-on-no-signal -vvv >../said 2>&1 || { cat ../said; exit 1; }
kill -0 $user && [ "$(state)" = "$before" ] && ! grep -q 'take turns' ../said
