/** `aisp`, `aisp#BRANCH` or `aisp+URL`. */
export const AISP_ADDRESS = /^aisp($|[+#])/;
