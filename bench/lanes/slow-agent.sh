# A stand-in for a model. It takes $1 seconds to implement a ticket, in a file of that ticket's own, and no time for the rest.
case "$DROVER_ROLE" in
  spec | plan) echo "# $DROVER_ROLE of $DROVER_TICKET" >"$DROVER_ARTIFACT" ;;
  implement) sleep "$1" && echo "$DROVER_TICKET" >"$DROVER_TICKET.txt" ;;
esac
case "$DROVER_ROLE" in
  plan) echo "{\"status\":\"done\",\"files\":[\"$DROVER_TICKET.txt\"]}" ;;
  coherence) echo '{"status":"done","verdict":"ALIGNED"}' ;;
  *) echo '{"status":"done"}' ;;
esac >"$DROVER_RESULT"
