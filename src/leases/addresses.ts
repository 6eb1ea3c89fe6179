/** `log` is the signed log on the repository's own remote, and `log+URL` is one anywhere. */
export function isSignedLog(address: string): boolean {
  return /^log($|[+#])/.test(address);
}

/** Whether the store takes only signed requests once it has a roster. Those who cannot push can use no other. */
export function takesSignatures(address: string): boolean {
  return isSignedLog(address) || /^https?:/.test(address);
}

/** A database, which only the project's own machines can reach. */
export function isPrivate(address: string): boolean {
  return /^(sqlite|postgres)/.test(address);
}
