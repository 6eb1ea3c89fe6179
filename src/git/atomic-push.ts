/** Git says this itself, before it sends anything. */
export const NO_ATOMIC_PUSH = /does not support --atomic push/;

export const ATOMIC_PUSH_HINT =
  "Turn them on there (git config receive.advertiseAtomic true), or use a remote that has them.";
