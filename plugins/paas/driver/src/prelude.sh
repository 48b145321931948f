export PATH="$PWD/.venv/bin:$PWD/node_modules/.bin:$PATH"
