const LONGEST_LINE = 8 * 1024 * 1024;

/** Turns pieces of text into whole lines. Unlike `readline`, it drops a line too long to hold. */
export function splitLines(onLine: (line: string) => void): (piece: string) => void {
  let line: string | undefined = "";
  return (piece) => {
    for (const [index, part] of piece.split("\n").entries()) {
      if (index > 0) {
        if (line) onLine(line);
        line = "";
      }
      line = line !== undefined && line.length + part.length <= LONGEST_LINE ? line + part : undefined;
    }
  };
}
