package main

import "strings"

// Template syntax: one template per line; (a|b) is an alternation and <NAME> is a placeholder.

// The task's gazetteer omits the last two products, to simulate an incomplete catalog.
var products = []string{
	"Quillpad", "Quillpad Pro", "Lumen Desk", "Lumen Desk Mini", "Tidewatch", "Fernbox", "Fernbox Plus",
	"Orbit Router", "Kestrel Cam", "Mosaic Hub", "Harbor Dock", "Nimbus Key",
}

var (
	firstNames = strings.Fields("Amara Bruno Chen Dalia Elena Farid Greta Hugo Imani Jonas Keiko Luis Maya Nikhil Olga Pavel Rosa Samir Tessa Viktor Yusuf Zoë")
	surnames   = strings.Fields("Rao Okafor Lindqvist Moreau Tanaka Alvarez Novak Haddad Fischer Kowalski Mensah Petrov Silva Nguyen O'Malley Bianchi")
)

const openingTemplates = `
	(Hi|Hello|Good morning), I (need|could use) some help.
	Sorry to (bother you|write again).
	This is my (second|third) message about this.
	I am writing (for|on behalf of) (Dr.|Mr.|Ms.|Mrs.) <SURNAME>.
	(Quick|One) question for your team.
	We have been customers for (two|three|five) years.
	My colleague <PERSON> asked me to report this.
`

// distractorTemplates are independent of the class, but some contain a keyword of one.
const distractorTemplates = `
	I (spoke to|talked with|wrote to) <PERSON> (last week|on <DAY>|yesterday) and heard nothing since.
	<PERSON> promised to (call me back|look into it).
	(Dr.|Mr.|Ms.) <SURNAME> is (not amused|waiting for an answer|copied here).
	Otherwise we (like|love|rely on) our <PRODUCT>.
	I have attached (a screenshot|the invoice|our earlier emails).
	It is getting (urgent|frustrating|a bit silly).
	I already (read the help pages|tried the chat|changed my password, in case that matters).
`

const closingTemplates = `
	(Thanks|Regards|Cheers), <PERSON>
	(Thanks|Regards), <PERSON>
	(Many thanks|Thank you|Please advise).
	Best wishes from <PERSON>
`

var classTemplates = []struct{ class, problems, requests string }{
	{
		class: "billing",
		problems: `
		I was charged twice for (my|our) <PRODUCT> (this month|on <DAY>|in one day).
		The invoice for order <ORDER> (shows the wrong total|has no VAT number|names the wrong company).
		You (took|debited|withdrew) <AMOUNT> from my card (after I cancelled|without warning|a week early).
		I (want|would like|expect) a refund for the <PRODUCT> (I returned|subscription|add-on I never used).
		Why did the (price|monthly fee|yearly rate) of <PRODUCT> (go up|double|change)?
		My (bank statement|card statement) has a (payment|charge) from you that I (do not recognise|never approved).
		(Could you send|Where do I find) a receipt for (last month|order <ORDER>|our annual plan)?
		The (discount|coupon|student rate) was not applied and I paid (full price|<AMOUNT> too much).
		We were overcharged for (seats|licences|storage) that we do not use.
		My payment (keeps being declined|bounced|failed) although the card is (valid|new|fine elsewhere).
		(Please move us|We want to switch) from monthly to yearly billing for <PRODUCT>.
		The free trial of <PRODUCT> turned into a paid plan and (cost me <AMOUNT>|I was billed for it).
		You sent a (late fee|payment reminder) for a bill that I (paid on <DAY>|settled weeks ago).
		Our finance team (cannot match|disputes) the sales tax on your last (bill|statement).
		The premium package costs <AMOUNT> on your site but I was billed more.
		`,
		requests: `
		Please (reverse the charge|credit the difference|correct the bill).
		When will I get my money back?
		Otherwise I will (dispute it with my bank|cancel the subscription).
		Our accountant needs it (by <DAY>|before the quarter closes).
		`,
	},
	{
		class: "outage",
		problems: `
		<PRODUCT> (is down|has been down|went offline) (since this morning|for an hour|again).
		(Every|Each) request to (the API|<PRODUCT>|your server) returns (a 500|503|502 Bad Gateway).
		The (dashboard|admin page|web app) (times out|will not load|shows a blank screen) for (all of us|the whole office).
		Nothing has synced (since <DAY>|for hours|since midnight) on any of our <PRODUCT> devices.
		Is there an (incident|outage)? (Pages take minutes to open|Everything is crawling|Nothing responds).
		Our (webhooks|alerts|scheduled exports) stopped (arriving|firing) at (noon|9:40|midnight).
		The status page (is green|says all is well) but the service is (unreachable|clearly broken).
		<PRODUCT> (crashes|freezes|drops the connection) every few minutes since (the update|last night).
		Your servers are (down|unreachable) from (Europe|our data centre|two different networks).
		We get "(service unavailable|internal error|connection refused)" (on every page|whatever we click).
		Video from (my|our) <PRODUCT> (cut out|stopped streaming) and the app says (the server is not responding|it is reconnecting).
		Production is (blocked|at a standstill) because your API keeps (timing out|failing).
		The whole team cannot log in because the site (is down|throws a server error).
		Error rates (jumped|went through the roof) (ten minutes ago|after your maintenance window).
		`,
		requests: `
		When will (service be restored|it be back up|this be fixed)?
		(Our own customers|Forty people) are affected.
		Please (page an engineer|escalate this|post a status update).
		Restarting (changes nothing|did not help).
		`,
	},
	{
		class: "account",
		problems: `
		I (forgot|cannot remember) my password and the reset (email|link) (never comes|has expired).
		I am locked out of my <PRODUCT> (account|profile) after (three tries|a typo).
		I (can't log in|cannot sign in) since I changed my (phone|email address).
		My two-factor codes (are rejected|go to an old number|stopped working).
		(How do I|I need to) change the (username|email address|owner) on our account(.|?)
		Please (delete|close|deactivate) my account and (erase|remove) my personal data.
		Someone (in another country|I do not know) (signed in to|got into) my <PRODUCT> profile.
		(Could you give|Please give) <PERSON> admin (rights|access) to our workspace(.|?)
		I have two (accounts|profiles) by mistake and want to merge them.
		The (verification|confirmation) email for my new account (never arrived|says the link is invalid).
		I lost the phone with my authenticator app and have no (backup|recovery) codes.
		<PERSON> has left the company and was our only (administrator|account owner).
		Single sign-on (says my user does not exist|sends me back to the login page).
		My account was (suspended|disabled) and I was not told why.
		`,
		requests: `
		How can I (get back in|regain access|prove that it is me)?
		I can (verify my identity|answer the security questions).
		Please (reset my credentials|unlock it|send a new sign-in link).
		My colleagues can sign in as usual.
		`,
	},
	{
		class: "delivery",
		problems: `
		My parcel (has not arrived|is a week late|was left in the rain).
		The tracking page for <ORDER> (has not changed since <DAY>|says delivered, but nothing came).
		The courier (never rang the bell|went to the wrong street|left no card).
		(My|Our) <PRODUCT> arrived (with a cracked screen|in a crushed box|without its cable).
		I ordered a <PRODUCT> (two weeks|a month|ten days) ago and (am still waiting|it has not shipped).
		(Can you|Please) change the (shipping|delivery) address for order <ORDER>(.|?)
		You sent a <PRODUCT> instead of the (model|colour) that I ordered.
		The package is (stuck in customs|sitting in a depot|on its way back to you).
		(Where is|When will you dispatch) order <ORDER>?
		Only (one|two) of the (three|four) boxes (turned up|reached us).
		The driver (handed it to a neighbour|marked it as refused) while I was at home.
		I paid <AMOUNT> for next-day shipping and (nothing came|it took a week).
		Nobody will be home on <DAY>, so can it (come later|go to a pickup point)?
		The estimated arrival of my <PRODUCT> (keeps moving|slipped again|is now next month).
		`,
		requests: `
		Please (send a replacement|chase the carrier|ship it again).
		It is a (gift|birthday present), so I need it by <DAY>.
		The order number is <ORDER>.
		Can I collect it from (the depot|your warehouse)?
		`,
	},
}
