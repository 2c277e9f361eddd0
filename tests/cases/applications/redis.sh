# A Redis server cannot be cloned, so sm stops before any mutant. With the manual's recipe, each worker has a database of its own.
port=$((20000 + $$ % 9000))
redis-server --bind 127.0.0.1 --port $port --save '' >/dev/null 2>&1 &
trap "kill $!" EXIT
until redis-cli -p $port set mine kept >/dev/null 2>&1; do sleep 0.05; done
pip -q install --target ../lib redis && export PYTHONPATH=$PWD/../lib REDIS_URL=redis://127.0.0.1:$port/0
printf 'def visit(db, keep):\n    if keep != 1:\n        db.flushdb()\n    return db.incr("visits")\n' >app.py
cat >test_app.py <<'P'
import os, redis, app

def test_visit():
    db = redis.from_url(os.environ["REDIS_URL"])
    assert app.visit(db, 1) == 1
    db.delete("visits")
P
"$SM" map >../said 2>&1 && exit 1
grep -q 'Redis' ../said && grep -q shared_databases ../said
awk '/^```toml/ { on = 1; next } /^```/ { on = 0 } on' "$SM_REPOSITORY/docs/applications.md" | sed "s/6379/$port/" >sm.toml
"$SM" map --jobs 2 --fail-on-no-signal -vvv >../said 2>&1 || { cat ../said; exit 1; }
grep -q 'visit functional=proven' ../said && ! grep -q alone ../said && [ "$(redis-cli -p $port get mine)" = kept ]
