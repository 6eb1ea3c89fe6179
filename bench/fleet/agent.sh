# A stand-in for a model. $1 is a log, and each run takes $2 seconds.
echo "$BENCH_MACHINE $DROVER_ROLE" >>"$1"
result='{"status":"done"}'
case "$DROVER_ROLE" in
  implement) echo "$DROVER_TICKET" >"$DROVER_TICKET.txt" ;;
  coherence) result='{"status":"done","verdict":"ALIGNED","decisions":[]}' ;;
esac
sleep "$2"
echo "$result" >"$DROVER_RESULT"
