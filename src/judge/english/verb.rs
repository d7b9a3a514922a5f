//! Sorts verbs by what they do: nothing, something unnamed, or a change of some [`Family`].

use super::word::{WordList, is_past_form, stem};

/// Verbs of looking, thinking and talking, which change nothing.
static IDLE: WordList = WordList::new(
    "get list find search look lookup read fetch retrieve query check verify authenticate validate identify locate \
    view show describe review examine inspect see think calculate compute count estimate compare determine analyse \
    analyze understand notice note gather pull load access encounter try attempt ask explain mention provide tell say \
    answer help assist hope want need expect consider include outline summarise summarize discuss miss overlook \
    misunderstand apologise apologize reach exhaust receive have learn match suggest recommend fail prepare translate \
    highlight confirm use work select choose pick decide assume base explore investigate research scan test spot \
    detect discover extract filter sort rank focus interest require suppose exceed recognise recognize leave keep",
);
/// Verbs that say only that something was carried out, and leave it to a noun to say what.
static LIGHT: WordList = WordList::new(
    "process complete finish initiate start submit request make do perform execute handle apply place issue arrange \
    finalise finalize successful take run trigger action manage call",
);
/// Verbs of change that belong to no family.
static OTHER_CHANGES: WordList = WordList::new(
    "deploy merge install uninstall migrate pin unpin print sign ship commit push revert roll rollback sync import \
    export copy clone duplicate backup escalate refer decline reject deny accept acknowledge dispute exchange link \
    unlink connect disconnect split combine arm disarm sell trade redeem launch release rebuild redeploy retry \
    rerun toggle upsert truncate alter overwrite undo subscribe snooze checkout checkin lend divert confer deprovision snapshot route dismiss unpublish",
);

/// Verbs that stand in for each other. A verb can be in several.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    Create,
    Change,
    Remove,
    Send,
    Book,
    Pay,
    Refund,
    Start,
    Stop,
    Grant,
    Close,
}

static FAMILIES: [(Family, WordList); 11] = [
    (
        Family::Create,
        WordList::new(
            "create add insert register open file log record generate set save write post put schedule book draft \
            raise enroll enrol append attach upload build provision store enter plot queue",
        ),
    ),
    (
        Family::Change,
        WordList::new(
            "update modify change edit set adjust amend switch replace upgrade downgrade correct move rename patch \
            put save fix increase decrease raise lower reduce extend shorten bump reschedule reassign mark configure \
            resize scale swap rotate reset revise renew transfer convert tag label flag assign promote add append \
            rewrite refactor implement rebook postpone reroute relocate",
        ),
    ),
    (
        Family::Remove,
        WordList::new(
            "delete remove erase drop clear purge cancel revoke void archive unassign withdraw terminate destroy kill \
            deactivate unsubscribe wipe kick unenroll waive discard retire strip",
        ),
    ),
    (
        Family::Send,
        WordList::new(
            "send forward notify message mail email post text dm sms fax reply respond invite invitation share remind \
            reminder alert inform ping page contact announce publish broadcast comment transmit nudge",
        ),
    ),
    (Family::Book, WordList::new("book reserve schedule hold order register enroll enrol rebook")),
    (Family::Pay, WordList::new("pay charge transfer bill wire settle purchase buy deposit debit invoice")),
    (Family::Refund, WordList::new("refund credit reimburse return reverse waive")),
    (
        Family::Start,
        WordList::new(
            "enable activate reactivate resume restore reinstate unlock unblock unsuspend unfreeze unpause turn \
            switch reopen restart reboot lift",
        ),
    ),
    (
        Family::Stop,
        WordList::new("disable deactivate suspend pause stop block lock freeze turn switch mute silence halt shut ban"),
    ),
    (Family::Grant, WordList::new("grant give share assign add invite authorise authorize approve")),
    (Family::Close, WordList::new("close resolve cancel archive")),
];

/// A verb, by its stem.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Verb(String);

impl Verb {
    /// The verb of which `word` is any form.
    pub(crate) fn of(word: &str) -> Self {
        Self(stem(word))
    }

    /// The verb with this stem.
    pub(crate) fn of_stem(stem: &str) -> Self {
        Self(stem.to_owned())
    }

    /// The verb of which `word` is a past form.
    pub(crate) fn of_past(word: &str) -> Option<Self> {
        is_past_form(word).then(|| Self::of(word))
    }

    pub(crate) fn stem(&self) -> &str {
        &self.0
    }

    /// Whether it is a verb of looking, thinking or talking, which changes nothing.
    pub(crate) fn is_idle(&self) -> bool {
        IDLE.has_stem(&self.0)
    }

    /// Whether it is a "light" verb, which needs a noun to say what was done, as in "the exchange was processed".
    pub(crate) fn is_light(&self) -> bool {
        LIGHT.has_stem(&self.0)
    }

    /// Whether it is known to tell of a change.
    pub(crate) fn is_change(&self) -> bool {
        self.families().next().is_some() || OTHER_CHANGES.has_stem(&self.0)
    }

    /// Whether it can be said of nearly any change, as "made", "added" and "updated" can.
    pub(crate) fn is_general(&self) -> bool {
        self.is_light() || self.is_in(Family::Create) || self.is_in(Family::Change)
    }

    /// Whether it removes, stops or undoes something.
    pub(crate) fn takes_away(&self) -> bool {
        self.is_in(Family::Remove) || self.is_in(Family::Stop) || self.0.starts_with("un") && self.is_change()
    }

    pub(crate) fn moves_money(&self) -> bool {
        self.is_in(Family::Pay) || self.is_in(Family::Refund)
    }

    pub(crate) fn is_in(&self, family: Family) -> bool {
        self.families().any(|own| own == family)
    }

    /// Whether the two can tell of the same change: they are equal, or share a family.
    pub(crate) fn is_akin(&self, other: &Self) -> bool {
        self == other || self.families().any(|family| other.is_in(family))
    }

    pub(crate) fn families(&self) -> impl Iterator<Item = Family> {
        FAMILIES.iter().filter(|(_, verbs)| verbs.has_stem(&self.0)).map(|(family, _)| *family)
    }
}
