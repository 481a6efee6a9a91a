package graph

import "testing"

func TestAnAddressParsesBack(t *testing.T) {
	for _, address := range []Address{
		"buffer.x", Address("kernel.step").Index(3), Address("buffer.größe").Key("a\"].b\\\n"),
		Address("group.layer").Index(2) + ".kernel.norm-1",
	} {
		if parsed, err := ParseAddress(string(address)); err != nil || parsed != address {
			t.Errorf("%s parsed as %s, %v", address, parsed, err)
		}
	}
	for _, text := range []string{"", "x", "buffer.", "buffer.x[", "buffer.x[left]", "buffer.x=y"} {
		if _, err := ParseAddress(text); err == nil {
			t.Errorf("%q parsed", text)
		}
	}
}

func TestContains(t *testing.T) {
	for inner, want := range map[Address]bool{"group.a": true, "group.a[1]": true, "group.a.kernel.k": true, "group.ab": false, "group": false} {
		if got := Address("group.a").Contains(inner); got != want {
			t.Errorf("contains %s: %v", inner, got)
		}
	}
}

func TestFoldedSkipsBracketsInKeys(t *testing.T) {
	address := (Address("group.a").Key(`]["`) + ".kernel.k").Index(12)
	if got := address.Folded(); got != "group.a[*].kernel.k[*]" {
		t.Errorf("%s folds to %s", address, got)
	}
}
