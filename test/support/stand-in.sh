#!/bin/sh
# A scripted stand-in for a coding agent: no model is involved. $1 is its folder, which test/support/project.ts fills.
# A step's script is sourced first. Unless it gives a result or exits, the step then does the least that passes.
STAND_IN=$1
step="${DROVER_TICKET:+$DROVER_TICKET }$DROVER_ROLE"

# How many times this step has started, this one included.
N=1
while [ -e "$STAND_IN/prompts/$step.$N" ]; do N=$((N + 1)); done
cat >"$STAND_IN/prompts/$step.$N"
echo "$$ $step" >>"$STAND_IN/calls"
echo "A scripted stand-in, not a model: $step"

# Gives this JSON as the result, and ends.
result() {
  printf '%s' "$1" >"$DROVER_RESULT"
  exit 0
}

# Tells the test that it has come this far, and waits until the test lets it go on or is over.
stop_at() {
  echo $$ >"$STAND_IN/reached/.$1" && mv "$STAND_IN/reached/.$1" "$STAND_IN/reached/$1"
  until [ -e "$STAND_IN/released/$1" ]; do
    [ -d "$STAND_IN/released" ] || exit 1
    sleep 0.05
  done
}

for script in "$STAND_IN/scripts/$step" "$STAND_IN/scripts/$DROVER_ROLE" "$STAND_IN/scripts/*"; do
  # shellcheck disable=SC1090
  if [ -e "$script" ]; then . "$script"; break; fi
done

case $DROVER_ROLE in
  spec | plan) echo "# The $DROVER_ROLE of $DROVER_TICKET, by a scripted stand-in" >"$DROVER_ARTIFACT" ;;
  implement | fix) echo "$step $N" >>"$DROVER_TICKET.txt" ;;
  coherence) result '{"status":"done","summary":"(scripted stand-in)","verdict":"ALIGNED"}' ;;
esac
result '{"status":"done","summary":"(scripted stand-in)"}'
