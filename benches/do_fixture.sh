#!/usr/bin/env bash
# Fills the current, empty folder with the small project that the tasks in
# tasks.tsv run against. Contents, modes and git hashes are the same every time.
# Seven files get fixed old modification times; the rest keep the time of the run.
set -euo pipefail
if [[ -n $(ls -A) ]]; then
  echo "fixture.sh: run this in an empty folder" >&2
  exit 1
fi
umask 022
export LC_ALL=C TZ=UTC GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1

put() { printf '%s\n' "${@:2}" >"$1"; }
bytes() { head -c "$2" /dev/zero | tr '\0' '\377' >"$1"; }
commit() { # name, email, date, message, paths...
  git add -- "${@:5}"
  GIT_AUTHOR_NAME=$1 GIT_AUTHOR_EMAIL=$2 GIT_AUTHOR_DATE=$3 \
    GIT_COMMITTER_NAME=$1 GIT_COMMITTER_EMAIL=$2 GIT_COMMITTER_DATE=$3 \
    git commit -q -m "$4"
}

mkdir -p src/lib src/web tests logs data notes images backups scratch
put README.md '# Orchard' '' 'A small shop backend.' '' '## Install' 'Run make.' '' \
  '## Usage' 'See https://example.com/docs or https://example.org/faq for help.'
put .gitignore 'logs/' 'backups/' 'images/' '*.tmp' '*.bak' 'latest.log'
put config.ini '# Orchard settings' '[server]' 'host=localhost' 'port=8080' 'debug=true' '' \
  '# Storage' '[database]' 'name=orchard' 'timeout=30'
put deploy.sh '#!/bin/sh' 'echo "deploying"'
put src/build.sh '#!/bin/sh' 'echo "building"'
chmod 755 src/build.sh
put src/main.py 'import sys' 'from lib.utils import calc_total' '' '' 'def main():' \
  '    # TODO: parse arguments' '    print(calc_total(sys.argv[1:]))' '' '' 'main()'
put src/lib/utils.py 'import math' '' '' 'def calc_total(items):' \
  '    return math.fsum(map(float, items))' '' '' 'def slugify(text):' \
  '    # FIXME: handle accents' '    return text.lower()'
put src/lib/db.py 'import sqlite3' '' '' 'def connect(path):' '    # TODO: add retries' \
  '    return sqlite3.connect(path)'
put src/web/app.js '// TODO: show the cart' 'const cart = [];' 'console.log(cart);'
put src/web/index.html '<html>' '<title>Orchard Shop</title>' '<script src="app.js"></script>' '</html>'
put src/web/style.css 'body { color: #333333; }' 'a { color: #0066cc; }'
put tests/test_utils.py 'from lib.utils import slugify' '' '' 'def test_slugify():' '    assert slugify("A") == "a"'
put tests/test_db.py 'from lib.db import connect' '' '' 'def test_connect():' '    assert connect(":memory:")'
touch src/lib/__init__.py notes/ideas.txt data/import.tmp
put src/render.tmp 'partial output'
put src/main.py.bak 'print("old")'

events=('INFO request served' 'INFO cache refreshed' 'WARN slow query' 'ERROR database timeout'
  'DEBUG heartbeat' 'INFO user login' 'ERROR payment declined' 'INFO request served' 'WARN disk low')
for ((i = 0; i < 40; i++)); do
  printf '2024-03-%02d %02d:%02d:00 %s\n' $((1 + i / 15)) $((8 + i % 15)) $((i * 7 % 60)) "${events[i % 9]}"
done >logs/app.log
ips=(192.0.2.10 198.51.100.7 192.0.2.10 203.0.113.5 192.0.2.10 198.51.100.7 192.0.2.44 192.0.2.10 203.0.113.5 198.51.100.7 192.0.2.10)
requests=('GET /index.html 200' 'GET /products 200' 'POST /login 302' 'GET /missing 404' 'GET /products 200'
  'POST /checkout 500' 'GET /products 200' 'GET /favicon.ico 404')
for ((i = 0; i < 50; i++)); do
  read -r method url status <<<"${requests[i % 8]}"
  printf '%s - - [01/Mar/2024:%02d:%02d:00 +0000] "%s %s HTTP/1.1" %s %d\n' \
    "${ips[i % 11]}" $((9 + i / 12)) $((i % 12 * 5)) "$method" "$url" "$status" $((200 + i * 137 % 1900))
done >logs/access.log
put logs/worker.log 'worker started' 'job 1 done' 'job 2 failed' 'worker stopped'
put logs/old.log '2021-12-30 INFO started' '2021-12-30 ERROR disk full' '2021-12-31 INFO cleaned up' \
  '2021-12-31 ERROR mail bounced' '2021-12-31 INFO stopped'
gzip -n logs/old.log
ln -s logs/app.log latest.log

put data/sales.csv date,region,product,quantity,amount 2024-01-05,north,apple,10,120 \
  2024-01-12,south,pear,4,60 2024-01-20,east,apple,7,84 2024-02-02,north,plum,20,300 \
  2024-02-14,west,cherry,3,90 2024-02-21,south,apple,12,144 2024-03-03,north,pear,9,135 \
  2024-03-15,east,cherry,15,450 2024-03-22,west,plum,5,75 2024-03-28,north,apple,6,72
put data/customers.csv id,name,email,city 1,Nora,nora@example.com,Oslo 2,Ivan,ivan@example.org,Lisbon \
  3,Mei,mei@example.com,Oslo 4,Omar,omar@example.net,Cairo 5,Tess,tess@example.org,Dublin
put data/users.json '[' \
  '{"id":1,"name":"Hana","age":34,"role":"admin","active":true,"email":"hana@example.com"},' \
  '{"id":2,"name":"Luis","age":27,"role":"editor","active":false,"email":"luis@example.com"},' \
  '{"id":3,"name":"Priya","age":45,"role":"viewer","active":true,"email":null},' \
  '{"id":4,"name":"Sven","age":22,"role":"viewer","active":true,"email":"sven@example.org"},' \
  '{"id":5,"name":"Dara","age":37,"role":"admin","active":false,"email":"dara@example.org"}' ']'
put data/orders.jsonl '{"id":101,"status":"shipped","total":40}' '{"id":102,"status":"pending","total":15}' \
  '{"id":103,"status":"shipped","total":120}' '{"id":104,"status":"cancelled","total":65}' '{"id":105,"status":"pending","total":30}'
put package.json '{' '  "name": "orchard",' '  "version": "1.4.2",' \
  '  "scripts": {"start": "node src/web/app.js", "test": "pytest tests"},' \
  '  "dependencies": {"express": "4.18.2", "lodash": "4.17.21", "dayjs": "1.11.10"}' '}'
put notes/notes.txt 'call the supplier' 'renew domain' '' 'order more boxes' 'call the supplier' '' \
  'Fix the invoice template' 'renew domain' 'send invoice to Nora' '' 'call the supplier' 'book the van'
put notes/shopping.txt milk bread eggs coffee apples butter
put notes/pantry.txt rice coffee salt eggs flour
put 'meeting agenda.txt' 'Budget review' 'Hiring plan for spring' 'Any other business'
bytes images/logo.png 2500
bytes images/icon.png 600
bytes images/banner.jpg 150000
bytes images/team.jpg 48000
bytes images/hero.png 1300000

mkdir site
put site/home.html '<h1>Old home</h1>'
put site/about.html '<h1>About us</h1>' '<p>Since 2019.</p>'
put site/robots.txt 'User-agent: *' 'Disallow: /admin'
tar --sort=name --mtime='2022-06-01 12:00' --owner=0 --group=0 --numeric-owner -cf - site | gzip -n >backups/site.tar.gz
rm -r site

git init -q -b main
git config user.name 'Alice Moreau'
git config user.email alice@example.com
alice=('Alice Moreau' alice@example.com)
ben=('Ben Okafor' ben@example.com)
commit "${alice[@]}" 2024-01-10T12:00:00Z 'Start the project' README.md .gitignore config.ini package.json
commit "${ben[@]}" 2024-01-22T12:00:00Z 'Add application code' src deploy.sh
commit "${alice[@]}" 2024-02-08T12:00:00Z 'Add sample data' data
git tag v1.0
git branch feature-cart
commit "${ben[@]}" 2024-02-20T12:00:00Z 'Add unit tests' tests
commit "${alice[@]}" 2024-03-05T12:00:00Z 'Write down notes' notes
echo 'pool_size=5' >>config.ini

touch -d '2020-05-17 12:00' src/main.py.bak
touch -d '2021-08-09 12:00' images/team.jpg
touch -d '2022-01-02 12:00' logs/old.log.gz
touch -d '2022-06-01 12:00' backups/site.tar.gz
touch -d '2023-02-11 12:00' logs/worker.log
touch -d '2023-07-04 12:00' notes/pantry.txt
touch -d '2023-11-20 12:00' data/customers.csv
git update-index -q --refresh >/dev/null || true
