"""The ways to get ringcheck into a project of one's own: installed, as a .deb and fetched."""

import os
import re
import shutil
import unittest
from xml.etree import ElementTree

from outside import BUILD, SOURCE, Outside, code_blocks, free_port

FENCED = SOURCE / "examples/fenced-resource"
TUTORIAL = SOURCE / "examples/suzuki-kasami"
CHECKER_NEEDS = {"z3", "gtest", "mpi", "rapidcheck"}


class Consumer(Outside):
    def setUp(self):
        super().setUp()
        self.project = shutil.copytree(SOURCE / "tests/package/consumer", self.folder / "project")
        self.built = self.project / "build"

    def add(self, *files):
        for file in files:
            shutil.copy(file, self.project)

    def configure(self, component, *options):
        return self.attempt("cmake", "-S", self.project, "-B", self.built, "-G", "Ninja",
                            f"-DCOMPONENT={component}", *options)

    def build(self, component, *options):
        configured = self.configure(component, *options)
        self.assertEqual(configured.returncode, 0, configured.stdout)
        self.output_of("cmake", "--build", self.built, "--parallel", "1")
        return self.built / "consumer"

    def sought(self):
        """What CMake has looked for, of all that only the checker needs. A search leaves an entry
        in the cache whether it finds or not."""
        entries = re.findall(r"^([\w-]+):\w+=", (self.built / "CMakeCache.txt").read_text(), re.MULTILINE)
        return CHECKER_NEEDS & {word for entry in entries for word in entry.lower().split("_")}

    def assert_lock_works_alone(self, *options):
        self.add(TUTORIAL / "suzuki_kasami.hpp", TUTORIAL / "count.cpp")
        self.assertEqual(self.output_of(self.build("lock", *options)), "counted to 300\n")
        self.assertEqual(self.sought(), set())


class Installed(Consumer):
    def test_the_ci_recipe_works_as_printed(self):
        self.install()
        self.add(TUTORIAL / "suzuki_kasami.hpp")
        for _, name, text in code_blocks("docs/traces.md"):
            if name:
                (self.project / name).parent.mkdir(exist_ok=True)
                (self.project / name).write_text(text)
        self.assertIn("[  PASSED  ] 1 test", self.output_of(self.build("testing"), cwd=self.project))
        self.assertLessEqual({"z3", "gtest", "rapidcheck"}, self.sought())

        (self.built / "check").symlink_to(BUILD / "bin/suzuki-kasami")
        self.output_of("sh", "check.sh", cwd=self.project)
        for command in ("check", "simulate"):
            suite = ElementTree.parse(self.project / f"reports/{command}.xml").find("testsuite")
            self.assertEqual(suite.get("failures"), "0")
            self.assertIn("mutual-exclusion", [case.get("name") for case in suite])

    def test_a_component_that_cannot_be_had_says_why(self):
        self.install()
        self.environment["PKG_CONFIG_LIBDIR"] = str(self.folder / "nowhere")
        self.environment.pop("PKG_CONFIG_PATH", None)
        for component, cause in [("checker", "needs what Debian has in: libz3-dev"),
                                 ("locks", "is not among those installed: model, impl, lock")]:
            configured = self.configure(component)
            self.assertNotEqual(configured.returncode, 0)
            self.assertIn(f"The component '{component}' {cause}", " ".join(configured.stdout.split()))

    def test_a_fmt_that_it_cannot_link_with_is_refused(self):
        self.install()
        self.add(TUTORIAL / "count.cpp")
        other = self.folder / "fmt"
        other.mkdir()
        (other / "fmt-config.cmake").write_text("add_library(fmt::fmt INTERFACE IMPORTED)")
        (other / "vendored.cmake").write_text("add_library(fmt INTERFACE)\nadd_library(fmt::fmt ALIAS fmt)\n"
                                              "set_target_properties(fmt PROPERTIES VERSION 98.0.0)")
        for version, option in [("8.1.1", f"-Dfmt_DIR={other}"), ("99.0.0", f"-Dfmt_DIR={other}"),
                                ("98.0.0", f"-DCMAKE_PROJECT_INCLUDE={other}/vendored.cmake")]:
            (other / "fmt-config-version.cmake").write_text(f"set(PACKAGE_VERSION {version})")
            configured = self.configure("lock", "-Ufmt_DIR", option)
            self.assertNotEqual(configured.returncode, 0)
            self.assertRegex(" ".join(configured.stdout.split()),
                             rf"built with fmt [\d.]+, and cannot link with the fmt {version} .* Set fmt_DIR")


class Debian(Consumer):
    def test_it_has_the_command_and_the_libraries(self):
        self.output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder,
                       "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=zstd")
        [package] = self.folder.glob("ringcheck_*.deb")
        depends = self.output_of("dpkg-deb", "--field", package, "Depends")
        self.assertRegex(depends, r"libz3-\d")
        self.assertNotIn("-dev", depends)
        recommends = self.output_of("dpkg-deb", "--field", package, "Recommends")
        for needed in ("libz3-dev", "zlib1g-dev", "libfmt-dev", "libssl-dev"):
            self.assertIn(needed, recommends)
        self.assert_the_scripts_look_after_the_user_and_the_unit(package)

        self.output_of("dpkg-deb", "--extract", package, "root")
        prefix = self.folder / "root/usr"
        report = self.output_of(prefix / "bin/ringcheck", "--nodes", "4", "--depth", "30")
        for protocol in ("ring", "ring-on-demand", "coordinator"):
            self.assertIn(protocol, report.split())
        self.assertTrue((prefix / "share/doc/ringcheck/docs/tutorial.md").is_file())
        self.output_of("python3", "-Bc", "from ringcheck import Client", cwd=prefix / "lib/python3/dist-packages")
        self.assert_lock_works_alone(f"-DCMAKE_PREFIX_PATH={prefix}")

        self.environment["PATH"] = f"{prefix}/bin:{self.environment['PATH']}"
        self.assert_it_guards_a_command()
        self.assert_the_manual_has_every_flag(prefix)
        self.assert_the_unit_starts_the_member_of_the_cron_page(prefix)

    def assert_the_scripts_look_after_the_user_and_the_unit(self, package):
        """On a machine that is made up: its commands only say that they were called."""
        self.output_of("dpkg-deb", "--control", package, "control")

        def calls(script, *arguments, has_user=True, has_systemd=True):
            text = (self.folder / "control" / script).read_text()
            text = text.replace("/run/systemd/system", "control" if has_systemd else "absent")
            machine = f"PATH=; getent() {{ {str(has_user).lower()}; }}\n" + "".join(
                f"alias {name}='echo {name}'\n" for name in ("useradd", "systemctl", "deb-systemd-invoke"))
            return self.output_of("dash", "-c", machine + text, script, *arguments).splitlines()

        reload = "systemctl daemon-reload"
        [useradd] = calls("postinst", "configure", "", has_user=False, has_systemd=False)
        self.assertRegex(useradd, "^useradd --system --user-group .* ringcheck$")
        self.assertEqual(calls("postinst", "configure", ""), [reload])
        self.assertEqual(calls("postinst", "configure", "0.2"),
                         [reload, "deb-systemd-invoke try-restart ringcheck.service"])
        self.assertEqual(calls("prerm", "remove"), ["deb-systemd-invoke stop ringcheck.service"])
        self.assertEqual(calls("prerm", "upgrade", "9"), [])
        self.assertEqual(calls("postrm", "remove"), [reload])

    def assert_the_unit_is_confined_and_allows(self, unit, traced):
        self.output_of("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)

        def calls_in(group):
            names = re.findall(r"(?m)^ +([@\w-]+)$", self.output_of("systemd-analyze", "syscall-filter", group))
            return {call for name in names for call in (calls_in(name) if name[0] == "@" else [name])}

        made = set(re.findall(r"(?m)^\d+ +(\w+)\(", traced))
        self.assertIn("accept4", made)
        self.assertEqual(made - calls_in(re.search("SystemCallFilter=(.*)", unit.read_text())[1]), set())

    def assert_it_guards_a_command(self):
        script = code_blocks("docs/operating.md")[0][2].replace(":7000", f":{free_port()}")
        empty = self.folder / "empty"  # The consumer has left the state of another cluster here.
        empty.mkdir()
        self.assertRegex(self.output_of("timeout", "120", "sh", "-ec", script, cwd=empty), r"\nmy fence is [1-9]\d*\n")

    def assert_the_manual_has_every_flag(self, prefix):
        def offered(*words):
            script = ('source "$0"; COMP_WORDS=(ringcheck "$@"); COMP_CWORD=$#; '
                      '_ringcheck ringcheck "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"')
            completion = prefix / "share/bash-completion/completions/ringcheck"
            return set(self.output_of("bash", "-c", script, completion, *words).split())

        page = (prefix / "share/man/man1/ringcheck.1").read_text().replace("\\-", "-")
        self.assertIn("ringcheck lock [OPTIONS] NAME [--] COMMAND...", page.split(".SH COMMANDS")[0])
        self.assertLessEqual({"check", "audit", "serve", "lock", "status"}, offered(""))
        for command in offered(""):
            usage = self.output_of("ringcheck", command, "--help")
            flags = set(re.findall(r"(?m)(?:^  |(?<=\w),)(--[\w-]+)", usage))
            self.assertEqual(offered(command, "--"), flags)
            section = page.split(f'.SH "\\&ringcheck {command}"')[1].split(".SH")[0]
            for flag in flags - {"--help"}:
                self.assertRegex(section, rf"{flag}(, \S+)*\\fR .*\n\\&[A-Z]")
        self.assertEqual(offered("serve", "--protocol", "r"), {"ring", "ring-on-demand"})
        self.assertEqual(offered("--property", "mutual"), {"mutual-exclusion"})
        self.assertEqual(offered("lock", "x", "--", "ls", "--"), set())

    def assert_the_unit_starts_the_member_of_the_cron_page(self, prefix):
        """With a cluster of one on loopback, and the page's paths inside this folder."""
        path = prefix / "lib/systemd/system/ringcheck.service"
        unit = path.read_text()
        blocks = code_blocks("docs/operating.md")
        files = {name: text for _, name, text in blocks}
        script = "\n".join([
            blocks[1][2], "mv a.example.pem member.pem; mv a.example.key member.key",
            files[re.search("EnvironmentFile=(.*)", unit)[1]],
            "strace -D -f -o calls " + re.search("ExecStart=(.*)", unit)[1] + " &",
            "export RINGCHECK_STATE_DIR=/var/lib/ringcheck",
            "trap 'kill $!' EXIT; until ringcheck status; do sleep 0.5; done",
            files["/etc/cron.d/report"].split(" root ")[1]])
        port = free_port()
        for theirs, ours in [("a.example:7000,b.example:7000,c.example:7000", f"localhost:{port}"),
                             ("a.example", "localhost"),
                             ("0.0.0.0:7000", f"127.0.0.1:{port}"), ("/etc/ringcheck/", ""), ("/var/lib/", ""),
                             ("group ringcheck", f"group {os.getegid()}"),
                             ("/usr/local/bin/report", "echo the report is made")]:
            self.assertIn(theirs, script)
            script = script.replace(theirs, ours)
        self.assertIn("the report is made", self.output_of("timeout", "120", "sh", "-ec", script))
        self.assert_the_unit_is_confined_and_allows(path, (self.folder / "calls").read_text())

    def test_the_command_without_the_checker_needs_no_z3(self):
        self.assertIn("libz3", self.output_of("ldd", BUILD / "bin/ringcheck"))
        self.assertNotIn("libz3", self.output_of("ldd", BUILD / "bin/ringcheck-lock"))


class Fetched(Consumer):
    def repository(self):
        """The checkout may have no branch called main, or changes that are not committed."""
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        self.environment["GIT_CONFIG_GLOBAL"] = os.devnull
        origin = self.folder / "origin"
        for part in ("cmake", "model", "impl", "properties", "checker"):
            shutil.copytree(SOURCE / part, origin / part)
        shutil.copy(SOURCE / "CMakeLists.txt", origin)
        for command in ("init --initial-branch=main", "add .",
                        "-c user.name=test -c user.email=test@example.invalid commit -m source"):
            self.output_of("git", *command.split(), cwd=origin)
        return origin.as_uri()

    def test_the_lock_builds_without_what_the_checker_needs(self):
        self.assert_lock_works_alone(f"-DURL={self.repository()}", "-DCMAKE_UNITY_BUILD=ON",
                                     "-DRINGCHECK_LARGE_BATCHES=ON")


if __name__ == "__main__":
    unittest.main()
