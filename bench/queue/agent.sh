# A stand-in for a model. A coherence review takes 4 s, and any other run 2 s.
# $1 is a log. Every $2th ticket fails beside any newer work, and every $3th gets a decision in its verdict; 0 is none.
is_every() { [ "$1" -gt 0 ] && [ $((${DROVER_TICKET#T} % $1)) = 0 ]; }
echo "$DROVER_ROLE" >>"$1"
result='{"status":"done"}'
case "$DROVER_ROLE" in
  implement)
    echo "$DROVER_TICKET" >"$DROVER_TICKET.txt"
    if is_every "$2"; then ls T*.txt >"$DROVER_TICKET.expects"; fi
    ;;
  fix) rm -f ./*.expects ;;
  coherence)
    sleep 2
    decisions=
    if is_every "$3"; then decisions="{\"text\":\"Do as $DROVER_TICKET does.\",\"supersedes\":[],\"affects\":[]}"; fi
    result="{\"status\":\"done\",\"verdict\":\"ALIGNED\",\"decisions\":[$decisions]}"
    ;;
esac
sleep 2
echo "$result" >"$DROVER_RESULT"
