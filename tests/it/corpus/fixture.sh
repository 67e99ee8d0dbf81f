#!/usr/bin/env bash
# Fills the current folder with the tree that the corpus commands run in.
set -e
mkdir -p src/lib docs/old empty locked build/a/b
printf 'alpha\nbeta\ngamma\nbeta\n' >a.txt
printf 'one two\nthree four\n' >b.txt
printf 'name,n\nann,3\nbob,9\n' >data.csv
printf '{"k": [1, 2]}\n' >conf.json
printf '#!/bin/sh\necho ran >ran.out\n' >run.sh
echo 'print("foo")' >src/main.py
echo 'foo = 1' >src/lib/util.py
for name in app.log db.log docs/guide.md docs/old/notes.md build/a/b/x.o build/y.o locked/kept readonly.txt \
  'with space.txt' -dash.txt 'ünï 文.txt' $'new\nline' "it's \"q\"" .hidden IMG_{1,2,3}.JPG; do
  echo "text of $name" >"./$name"
done
: >zero
[[ $OSTYPE == darwin* ]] || echo bytes >$'bad\xff'
ln -s a.txt link
ln -s src dirlink
ln -s nowhere dangling
chmod 755 run.sh
chmod 444 readonly.txt
find . -exec touch -h -t 202001020304.05 {} +
tar -cf docs.tar docs
git init -q -b main --template=
git add a.txt b.txt src docs
git commit -qm first
echo delta >>a.txt
find . \( -name .git -o -name a.txt -o -name docs.tar -o -name . \) -exec touch -t 202001020304.05 {} +
chmod 555 locked
