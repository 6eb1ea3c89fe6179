import { expect, test } from "vitest";
import { giteaAddress } from "../../src/hosting/gitea-client.js";
import { gitLabAddress } from "../../src/hosting/gitlab-address.js";

test("with no url, a token is not sent to a server that it is not meant for", () => {
  const own = "https://git.example.com/team/shop.git";
  expect(() => gitLabAddress({ repo: "team/shop" }, own)).toThrow("Cannot tell which GitLab server");
  expect(gitLabAddress({ repo: "team/shop", url: "https://gitlab.com" }, own).site).toBe("https://gitlab.com");
  expect(() => giteaAddress({}, "https://github.com/team/shop.git")).toThrow("Cannot tell the Gitea server");
  expect(giteaAddress({}, own).api).toBe("https://git.example.com/api/v1");
});
