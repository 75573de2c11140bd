import ipaddr from "ipaddr.js";

const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

/** Whether an address is public, or in one of the allowed addresses and ranges. */
export function mayReach(address: string, allowed: string[]): boolean {
  // `process` turns ::ffff:a.b.c.d into the IPv4 address that it reaches.
  const ip = ipaddr.process(address);
  const within = ([base, bits]: [ipaddr.IPv4 | ipaddr.IPv6, number]): boolean =>
    base.kind() === ip.kind() && ip.match(base, bits);
  if (ip.range() === "unicast" && (ip.kind() === "ipv4" || within(GLOBAL_IPV6))) return true;
  return allowed.some((range) =>
    within(ipaddr.parseCIDR(range.includes("/") ? range : `${range}/${range.includes(":") ? 128 : 32}`)),
  );
}
