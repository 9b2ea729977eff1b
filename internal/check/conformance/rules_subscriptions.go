package conformance

import (
	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

const (
	methodAcknowledged = "notifications/subscriptions/acknowledged"
	methodUpdated      = "notifications/resources/updated"
)

// changeCapabilities holds the notifications about changes, each with the capability that declares it.
var changeCapabilities = map[string]string{
	"notifications/tools/list_changed":     "tools.listChanged",
	"notifications/prompts/list_changed":   "prompts.listChanged",
	"notifications/resources/list_changed": "resources.listChanged",
	methodUpdated:                          "resources.subscribe",
}

func subscriptionRules() []Rule {
	const page = "basic/patterns/subscriptions"
	return []Rule{{
		Code: "subscription-id-missing", Level: finding.Fail, Since: revision.V20260728, Page: page + "#receiving-notifications",
		Broken: "A notification does not name its subscription.",
		Fix:    "Put the id of the subscriptions/listen request in each notification's _meta, as io.modelcontextprotocol/subscriptionId.", order: judgeSubscriptionID,
	}, {
		Code: "subscription-not-acknowledged", Level: finding.Fail, Since: revision.V20260728, Page: page + "#acknowledgment",
		Broken: "A notification came before its subscription was acknowledged.", Fix: "Send notifications/subscriptions/acknowledged first.",
		order: func(s *ruleState, a *arrival) {
			if on := a.subscription(); on != nil && !on.acknowledged && a.Method != methodAcknowledged {
				s.fault("It is the first message of the subscription; expected %s.", methodAcknowledged)
			}
		},
	}, {
		Code: "subscription-not-requested", Level: finding.Fail, Since: revision.V20260728, Page: page + "#opening-a-stream",
		Broken: "The server announces a change that the client did not subscribe to.",
		Fix:    "Send each notification only on a subscriptions/listen whose filter asks for it.", sees: otherNotices, order: judgeSubscribedKind,
	}}
}

// subscription returns the one on which a notification came, or nil. A cancellation ends one, and is not part of it.
func (a *arrival) subscription() *subscription {
	if a.own == nil || !a.IsNotification() || a.Method == transcript.MethodCancelled {
		return nil
	}
	return a.own.subscription
}

func (a *arrival) subscriptionID() rawjson.Value {
	return a.Params.Get("_meta").Get(revision.MetaSubscriptionID)
}

func judgeSubscriptionID(s *ruleState, a *arrival) {
	const pointer = "/params/_meta/io.modelcontextprotocol~1subscriptionId"
	on := a.subscription()
	// On stdio only the id ties a notification to its subscription, so one without it is known by its method.
	byMethod := a.entry.Transport == transcript.Stdio && a.session.listened && (changeCapabilities[a.Method] != "" || a.Method == methodAcknowledged)
	if on == nil && !byMethod {
		return
	}
	named := a.subscriptionID()
	id := a.tracker.scoped(a.session, named)
	switch {
	case on != nil && id != on.id:
		s.faultAt(pointer, "subscriptionId is %s; expected %s, the id of subscriptions/listen.", s.show(named), s.show(a.sent.ID))
	case on != nil:
	case id == scopedID{}:
		s.faultAt(pointer, "subscriptionId is %s; expected the id of subscriptions/listen.", s.show(named))
	default:
		owed, _ := a.tracker.owed.get(id)
		if !owed.listen && a.sawAllRequests() {
			s.faultAt(pointer, "subscriptionId is %s, which is not the id of a subscriptions/listen.", s.show(named))
		}
	}
}

// judgeSubscribedKind does not compare URIs, since an update may be about a part of the resource.
func judgeSubscribedKind(s *ruleState, a *arrival) {
	if changeCapabilities[a.Method] == "" {
		return
	}
	switch on := a.subscription(); {
	case on != nil && !on.asked[a.Method]:
		s.fault("The filter of subscriptions/listen does not ask for it.")
	case on != nil:
	case a.onOwnStream() && a.sent.Method != transcript.MethodListen:
		s.fault("It came on the stream of %s; expected it only on subscriptions/listen.", s.truncate(a.sent.Method, valueLength))
	case !a.session.listened && a.sawAllRequests():
		s.fault("The client has sent no subscriptions/listen.")
	}
}
