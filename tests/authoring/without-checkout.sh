# Takes the repository and the program. The cache stays, so that the SDK is not compiled again.
cp "$2" setpoint
mkdir cache
mount --bind "$XDG_CACHE_HOME" cache
mount -t tmpfs gone "$1"
mkdir -p "$XDG_CACHE_HOME"
mount --bind cache "$XDG_CACHE_HOME"
test ! -e "$1/sdk"

./setpoint plugin new alone --kind policy
./setpoint plugin test alone --offline
./setpoint plugin build alone --offline
