import type { Role } from "./roles.js";

/** Makes each role's value once. Building a schema costs more than starting a small agent. */
export function perRole<T>(make: (role: Role) => T): (role: Role) => T {
  const made = new Map<Role, T>();
  return (role) => {
    const value = made.get(role) ?? make(role);
    made.set(role, value);
    return value;
  };
}
