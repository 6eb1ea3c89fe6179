# A stand-in for a model that answers at once, and starts no other program.
case "$DROVER_ROLE" in
  spec | plan) echo "# $DROVER_ROLE of $DROVER_TICKET" >"$DROVER_ARTIFACT" ;;
  implement) echo "$DROVER_TICKET" >"$DROVER_TICKET.txt" ;;
  coherence) echo '{"status":"done","verdict":"ALIGNED"}' >"$DROVER_RESULT" && exit ;;
esac
echo '{"status":"done"}' >"$DROVER_RESULT"
