from django.contrib.auth.management.commands import createsuperuser

from mvweb.management.base import MvwebCommand


class Command(MvwebCommand, createsuperuser.Command):
    help = "Create an editor's account"
