"""Back, the keys and the controls of the page, as the reader scrolls."""

import unittest

from reports import PHONE, SECOND, SEVERAL, TAKEOVER, InBrowser


class Navigation(InBrowser):
    def scroll(self, selector, edge, to):
        """Puts an edge of an element this many pixels below the top of the window."""
        box = f"document.querySelector('{selector}').getBoundingClientRect()"
        self.browser.evaluate(f"scrollBy(0, {box}.{edge} - {to})")
        self.browser.settle()

    def scrolled(self):
        self.browser.settle()
        return self.browser.evaluate("scrollY")

    def marked(self):
        """For each run, whether it shows that it has the keys."""
        return self.browser.evaluate("""[...document.querySelectorAll(".viewer")].map((viewer) =>
            viewer.querySelector("kbd")?.checkVisibility({visibilityProperty: true}) ?? false)""")

    def test_back_after_show_the_run_returns_to_the_verdicts(self):
        self.resize(1280, 600)
        self.show(SEVERAL)
        # The second time, the address names that step already. The third time, it names another.
        for key in [None, "ArrowLeft", None]:
            self.scroll(".verdicts .link", "top", 100)
            before = self.scrolled()
            self.browser.click(".verdicts .link")
            self.assertGreater(self.scrolled(), before + 200)
            self.browser.change_address("history.back()")
            self.assertEqual(self.scrolled(), before)
            self.browser.change_address("history.forward()")
            self.assertGreater(self.scrolled(), before + 200)
            if key:
                self.browser.press(key)

    def test_the_keys_go_to_the_run_in_view_which_says_so(self):
        self.resize(1280, 700)
        self.show(SEVERAL)
        others = [False] * (len(self.texts(".viewer")) - 2)
        self.browser.click(".controls input", across=0.001)
        self.scroll(".viewer", "bottom", 120)
        self.browser.press("ArrowLeft")
        self.browser.press("ArrowLeft")
        self.browser.press("ArrowRight")
        self.assert_at(0)
        self.assert_at(self.browser.evaluate(f"document.querySelector('{SECOND} [type=range]').max - 1"), SECOND)
        self.assertEqual(self.marked(), [False, True, *others])
        self.scroll(".viewer", "top", 0)
        self.assertEqual(self.marked(), [True, False, *others])

    def test_the_keys_leave_alone_a_run_that_is_almost_out_of_view(self):
        self.resize(1280, 400)
        self.show(f"{TAKEOVER} --nodes 3")
        self.browser.click(".controls input", across=0.001)
        for edge, to in [("bottom", 100), ("top", 380)]:
            self.scroll(".viewer", edge, to)
            before = self.scrolled()
            self.browser.press("ArrowRight")
            self.assert_at(0)
            self.assertEqual((self.scrolled(), self.marked()), (before, [False]))

    def test_a_link_to_what_does_not_exist_says_so(self):
        self.resize(*PHONE)
        self.show(SEVERAL)
        for address, words in [("#counterexample-2/step-999", r"names step 999, but this run has \d+ steps"),
                               ("#counterexample-99/step-1", "99/step-1, which is not .* It has counterexample-1, "),
                               ("#counterexample-1/step--1", "step--1, which is not on this page")]:
            for arrive in [lambda: self.browser.change_address(f"location.hash = '{address}'"),
                           lambda: self.browser.open(self.folder / "page.html", address)]:
                arrive()
                self.assertRegex("".join(self.texts("[role=alert]")), words)
                self.assert_in_sight("[role=alert]")
        for address in ["#check-0", "#counterexample-1", "#counterexample-1/step-0"]:
            self.browser.change_address(f"location.hash = '{address}'")
            self.assertEqual(self.texts("[role=alert]"), [])

    def test_on_a_phone_the_buttons_step_the_state_while_it_is_in_view(self):
        self.resize(*PHONE)
        self.replay("takeover.trace")
        self.scroll(".states", "top", 200)
        for step in [7, 6, 5]:
            self.assert_in_sight(".controls")
            self.browser.click("[aria-label=Back]")
            self.assert_at(step)
            self.assert_in_sight(".states .acts")


if __name__ == "__main__":
    unittest.main()
