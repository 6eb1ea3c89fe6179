/** The greatest length to which the items can be held and still fit the room. */
export function fairShare(items: string[], room: number): number {
  let left = room;
  for (const [index, { length }] of items.toSorted((a, b) => a.length - b.length).entries()) {
    const even = Math.floor(left / (items.length - index));
    if (length > even) return even;
    left -= length;
  }
  return room;
}
